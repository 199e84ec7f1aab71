package verdict

import (
	"strings"

	"jtop/internal/known"
	"jtop/internal/profile"
)

// mark is a set of things that the JDK or the JVM does in a stack. With them, CPU samples give the site of much
// that only an agent could count.
type mark uint16

const (
	inJava mark = 1 << iota
	allocating
	throwing
	defining
	onClassPath // loading or linking the program, which has an end
	openingFile
	openingSocket
	startingThread
	deoptimizing
	stoppingWorld
	askingForGC
	locking
	usingSocket
)

// marked lists the beginnings of the methods' names. Stubs' names differ between JDKs, so parts of them count too.
var marked = []struct {
	mark  mark
	names []string
}{
	{allocating, []string{
		"MemAllocator::", "OptoRuntime::new_", "OptoRuntime::multianewarray", "Runtime1::new_", "InterpreterRuntime::_new",
		"InterpreterRuntime::newarray", "InterpreterRuntime::anewarray", "TypeArrayKlass::allocate", "InstanceKlass::allocate_",
		"new_instance", "new_array", "new_type_array", "new_object_array",
	}},
	{throwing, []string{
		"java.lang.Throwable.fillInStackTrace", "java.lang.Throwable.<init>", "OptoRuntime::handle_exception", "OptoRuntime::rethrow_C",
		"SharedRuntime::raw_exception_handler", "SharedRuntime::exception_handler", "SharedRuntime::compute_compiled_exc_handler",
		"InterpreterRuntime::exception_handler", "Runtime1::exception_handler", "exception_handler_for_pc_helper", "ExceptionBlob",
	}},
	{defining, []string{
		"java.lang.ClassLoader.defineClass", "java.lang.reflect.Proxy$ProxyBuilder.", "java.lang.reflect.Proxy.defineClass",
		"sun.misc.Unsafe.define", "jdk.internal.misc.Unsafe.define", "java.net.URLClassLoader.findClass",
	}},
	{onClassPath, []string{
		"jdk.internal.loader.BuiltinClassLoader.defineClass", "java.lang.invoke.CallSite.makeSite", "java.lang.invoke.InvokerBytecodeGenerator.",
		"jdk.internal.reflect.MethodAccessorGenerator.", "sun.reflect.MethodAccessorGenerator.",
	}},
	{openingFile, []string{
		"java.io.FileInputStream.<init>", "java.io.FileOutputStream.<init>", "java.io.RandomAccessFile.<init>",
		"sun.nio.fs.UnixChannelFactory.", "sun.nio.fs.UnixNativeDispatcher.open", "sun.nio.fs.UnixFileSystemProvider.newDirectoryStream",
		"sun.nio.fs.LinuxWatchService.<init>", "java.lang.ProcessBuilder.start",
	}},
	{openingSocket, []string{
		"java.net.Socket.<init>", "java.net.Socket.connect", "sun.nio.ch.Net.socket", "sun.nio.ch.Net.serverSocket", "sun.nio.ch.Net.connect",
		"java.nio.channels.Selector.open", "java.nio.channels.Pipe.open",
	}},
	{startingThread, []string{"java.lang.Thread.start", "java.lang.Thread.<init>"}},
	{deoptimizing, []string{
		"Deoptimization::", "UncommonTrapBlob", "DeoptimizationBlob", "DeoptimizationScope::", string(profile.Deoptimizing),
		"java.lang.invoke.MethodHandleNatives.setCallSiteTarget", "sun.instrument.InstrumentationImpl.redefineClasses",
		"sun.instrument.InstrumentationImpl.retransformClasses",
	}},
	{stoppingWorld, []string{
		"java.lang.Thread.dumpThreads", "java.lang.Thread.getStackTrace0", "sun.management.ThreadImpl.dumpThreads0",
		"sun.management.ThreadImpl.getThreadInfo1", "sun.management.ThreadImpl.findDeadlockedThreads0",
		"sun.management.ThreadImpl.findMonitorDeadlockedThreads0", "com.sun.management.internal.HotSpotDiagnostic.dumpHeap0",
		"com.sun.management.internal.DiagnosticCommandImpl.executeDiagnosticCommand", "sun.instrument.InstrumentationImpl.re",
	}},
	{usingSocket, []string{"sun.nio.ch.SocketDispatcher.", "java.net.SocketOutputStream.socketWrite", "tcp_sendmsg", "tcp_recvmsg"}},
	{askingForGC, []string{"java.lang.Runtime.gc"}},
	{locking, []string{
		"ObjectMonitor::", "ObjectSynchronizer::", "SharedRuntime::complete_monitor", "java.util.concurrent.locks.AbstractQueuedSynchronizer.",
	}},
}

// markedDepth is how far from the leaf a mark is looked for. What the JVM does for a call is never deeper.
const markedDepth = 48

// marksOf looks at the part of a stack that the application's innermost frame has called.
func (s *window) marksOf(stack profile.StackID) mark {
	marks, known := s.stackMarks[stack]
	if known {
		return marks
	}
	for at, depth := stack, 0; at != profile.EmptyStack && depth < markedDepth; at, depth = s.Nodes[at].Parent, depth+1 {
		method := s.Leaf(at).Method
		own, known := s.methodMarks[method]
		if !known {
			own = marksOfMethod(&s.Methods[method])
			s.methodMarks[method] = own
		}
		marks |= own
		if own&inJava != 0 && s.sites.Owns(method) {
			break
		}
	}
	s.stackMarks[stack] = marks
	return marks
}

func marksOfMethod(method *profile.Method) (marks mark) {
	switch method.Origin {
	case profile.Java:
		marks = inJava
		if !known.InJDK(method.Name) {
			return marks
		}
	case profile.Class:
		return 0
	}
	for _, entry := range marked {
		for _, name := range entry.names {
			if strings.HasPrefix(method.Name, name) || method.Origin == profile.Stub && strings.Contains(method.Name, name) {
				marks |= entry.mark
			}
		}
	}
	return marks
}

// with returns the part of some samples that has one of the marks.
func (s *window) with(weights samples, marks mark) samples {
	return weights.where(func(stack profile.StackID) bool { return s.marksOf(stack)&marks != 0 })
}

// runs reports whether any frame of a stack has a name that contains one of the parts.
func (s *window) runs(stack profile.StackID, parts ...string) bool {
	for ; stack != profile.EmptyStack; stack = s.Nodes[stack].Parent {
		if contains(s.Methods[s.Leaf(stack).Method].Name, parts...) {
			return true
		}
	}
	return false
}
