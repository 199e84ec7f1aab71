// Runs a Java program as service wrappers do: by JNI, on the process's first thread, with no word to the JVM
// of what the main class is.
// Usage: launcher LIBJVM MAIN_CLASS OPTION...

#include <dlfcn.h>
#include <jni.h>

int main(int argc, char **argv)
{
	JavaVMOption options[argc];
	for (int i = 3; i < argc; i++)
		options[i - 3] = (JavaVMOption){.optionString = argv[i]};
	JavaVMInitArgs settings = {.version = JNI_VERSION_1_8, .nOptions = argc - 3, .options = options};

	jint (*create)(JavaVM **, JNIEnv **, void *) = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL), "JNI_CreateJavaVM");
	JavaVM *vm;
	JNIEnv *jni;
	if (!create || create(&vm, &jni, &settings) != JNI_OK)
		return 1;
	jclass program = (*jni)->FindClass(jni, argv[2]);
	jmethodID entry = (*jni)->GetStaticMethodID(jni, program, "main", "([Ljava/lang/String;)V");
	jobjectArray none = (*jni)->NewObjectArray(jni, 0, (*jni)->FindClass(jni, "java/lang/String"), NULL);
	(*jni)->CallStaticVoidMethod(jni, program, entry, none);
	return 0;
}
