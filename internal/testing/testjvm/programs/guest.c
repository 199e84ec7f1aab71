// A native thread that joins the JVM, or leaves it again, each time that Guest.knock is called.

#include <jni.h>
#include <pthread.h>
#include <semaphore.h>

static JavaVM *vm;
static sem_t knocked, moved;

static void *visit(void *unused)
{
	(void)unused;
	for (int inside = 0;; inside = !inside) {
		while (sem_wait(&knocked) != 0)
			;
		JavaVMAttachArgs arguments = {.version = JNI_VERSION_1_8, .name = "guest"};
		void *env;
		if (inside)
			(*vm)->DetachCurrentThread(vm);
		else
			(*vm)->AttachCurrentThreadAsDaemon(vm, &env, &arguments);
		sem_post(&moved);
	}
	return NULL;
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *loader, void *reserved)
{
	(void)reserved;
	pthread_t thread;
	vm = loader;
	sem_init(&knocked, 0, 0);
	sem_init(&moved, 0, 0);
	return pthread_create(&thread, NULL, visit, NULL) == 0 ? JNI_VERSION_1_8 : JNI_ERR;
}

JNIEXPORT void JNICALL Java_Guest_knock(JNIEnv *env, jclass class)
{
	(void)env;
	(void)class;
	sem_post(&knocked);
	while (sem_wait(&moved) != 0)
		;
}
