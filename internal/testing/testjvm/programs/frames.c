// The native half of Frames.java. Tests build it without frame pointers.

#include <jni.h>
#include <pthread.h>
#include <signal.h>

static volatile long sink;

__attribute__((noipa)) static void burn(void)
{
	for (int i = 0; i < 2000; i++)
		sink += i;
}

JNIEXPORT jlong JNICALL Java_Frames_down(JNIEnv *env, jclass class, jint levels)
{
	burn();
	jmethodID up = (*env)->GetStaticMethodID(env, class, "up", "(I)J");
	return (*env)->CallStaticLongMethod(env, class, up, levels) + 1;
}

static void on_signal(int number)
{
	for (int i = 0; i < 20; i++)
		burn();
	sink += number;
}

JNIEXPORT jlong JNICALL Java_Frames_raise(JNIEnv *env, jclass class)
{
	(void)env, (void)class;
	signal(SIGRTMIN + 3, on_signal);
	return pthread_kill(pthread_self(), SIGRTMIN + 3) + sink;
}
