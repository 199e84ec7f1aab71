// The agent's entry point, and its listener thread.
#define _GNU_SOURCE
#include "agent.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>

// Callbacks wake nobody: while there is a connection, the listener looks for their events this often.
#define FLUSH_MILLIS 50

// What Agent_OnAttach returns. The list is repeated in load.go.
enum { STARTED, TOO_EARLY, NAME_TAKEN, NO_SOCKET, NO_JVMTI, NO_THREAD };

JavaVM *java_vm;
char agent_name[100];
static int listener;

static bool is_trusted(int socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (sys(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) return false;
    return peer.uid == 0 || peer.uid == sys(SYS_geteuid);
}

// wait_for is poll, which arm64's kernel lacks.
static void wait_for(struct pollfd *watched, int count, int millis) {
    struct timespec timeout = {.tv_nsec = millis * 1000000L};
    sys(SYS_ppoll, watched, count, millis < 0 ? NULL : &timeout);
}

static void accept_connection(void) {
    long socket = sys(SYS_accept4, listener, 0, 0, SOCK_CLOEXEC);
    if (socket < 0) {
        // The JVM may be out of descriptors. The peer then stays in the queue, and poll would spin.
        wait_for(NULL, 0, FLUSH_MILLIS);
    } else if (is_trusted(socket)) {
        connection_open(socket);
    } else {
        sys(SYS_close, socket);
    }
}

// wait_for_work returns the listening socket's poll events.
static short wait_for_work(void) {
    struct pollfd watched[1 + MAX_CONNECTIONS] = {{.fd = listener, .events = POLLIN}};
    int count = 1, timeout = -1;
    for (struct connection *c = connections; c < connections + MAX_CONNECTIONS; c++) {
        if (c->state != FREE) timeout = FLUSH_MILLIS;
        if (c->state != OPEN) continue;
        short events = outbox_is_empty(&c->outbox) ? POLLIN : POLLIN | POLLOUT;
        watched[count++] = (struct pollfd){.fd = c->socket, .events = events};
    }
    wait_for(watched, count, timeout);
    return watched[0].revents;
}

static void JNICALL listen_for_jtop(jvmtiEnv *jvmti, JNIEnv *jni, void *argument) {
    (void)jvmti, (void)argument;
    for (short events = 0; !(events & (POLLHUP | POLLNVAL)); events = wait_for_work()) {
        for (int i = 0; i < MAX_CONNECTIONS; i++) connection_serve(&connections[i], jni);
        if (events & POLLIN) accept_connection();
    }
}

// This ends the listener thread. An exiting JVM would wait 300 ms for a thread in native code.
static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni) {
    (void)jvmti, (void)jni;
    sys(SYS_shutdown, listener, SHUT_RDWR);
}

// The address is abstract: it needs no writable folder, no cleaner can remove it, and it ends with the JVM.
static int open_listener(const char *name) {
    size_t length = name ? strlen(name) : 0;
    if (length == 0 || length >= sizeof agent_name) return NO_SOCKET;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, name, length);
    long socket = sys(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket < 0) return NO_SOCKET;
    long error = sys(SYS_bind, socket, &address, offsetof(struct sockaddr_un, sun_path) + 1 + length);
    if (!error) error = sys(SYS_listen, socket, MAX_CONNECTIONS);
    if (error) {
        sys(SYS_close, socket);
        return error == -EADDRINUSE ? NAME_TAKEN : NO_SOCKET;
    }
    memcpy(agent_name, name, length + 1);
    listener = socket;
    return STARTED;
}

static jthread new_thread(JNIEnv *jni) {
    jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
    jmethodID constructor = class ? (*jni)->GetMethodID(jni, class, "<init>", "(Ljava/lang/String;)V") : NULL;
    jstring name = constructor ? (*jni)->NewStringUTF(jni, "jtop agent") : NULL;
    jthread thread = name ? (*jni)->NewObject(jni, class, constructor, name) : NULL;
    (*jni)->ExceptionClear(jni);
    return thread;
}

static int start_listener(jvmtiEnv *jvmti, JNIEnv *jni) {
    jvmtiPhase phase;
    if ((*jvmti)->GetPhase(jvmti, &phase) || phase != JVMTI_PHASE_LIVE) return TOO_EARLY;
    jthread thread = new_thread(jni);
    if (!thread || (*jvmti)->RunAgentThread(jvmti, thread, listen_for_jtop, NULL, JVMTI_THREAD_NORM_PRIORITY)) {
        return NO_THREAD;
    }
    void *callbacks[] = {NULL, on_vm_death}; // jvmtiEventCallbacks begins with VMInit and VMDeath
    (*jvmti)->SetEventCallbacks(jvmti, (jvmtiEventCallbacks *)callbacks, sizeof callbacks);
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
    return STARTED;
}

static int start(JavaVM *vm) {
    JNIEnv *jni;
    jvmtiEnv *jvmti;
    if ((*vm)->GetEnv(vm, (void **)&jni, JNI_VERSION_1_6)) return NO_JVMTI;
    // Before its live phase, a JVM answers as it would to a thread that it does not know.
    jint error = (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2);
    if (error) return error == JNI_EDETACHED ? TOO_EARLY : NO_JVMTI;
    java_vm = vm;
    int result = start_listener(jvmti, jni);
    if (result != STARTED) (*jvmti)->DisposeEnvironment(jvmti);
    return result;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *name, void *reserved) {
    (void)reserved;
    int result = open_listener(name);
    if (result != STARTED) return result;
    result = start(vm);
    if (result != STARTED) sys(SYS_close, listener);
    return result;
}
