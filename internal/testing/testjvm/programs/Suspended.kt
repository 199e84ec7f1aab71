@file:JvmName("Suspended")

import kotlinx.coroutines.*
import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.sync.*

val mutex = Mutex()

suspend fun rates(): Int {
    delay(3_600_000) // site: rates
    return 1
}

suspend fun order() = mutex.withLock { // site: queue
    rates() + 1 // site: held
}

suspend fun export() = mutex.withLock { // site: export
    withContext(Dispatchers.IO) { // site: exporting
        Thread.sleep(3_600_000)
    }
    println("exported")
}

/** Has coroutines at rest. For each line of its input, it queues others behind one that orders or exports. */
fun main() {
    val scope = CoroutineScope(Dispatchers.Default)
    val jobs = Channel<Int>()
    val never = CompletableDeferred<Int>()
    val permits = Semaphore(1, 1)
    fun start(name: String, count: Int, body: suspend () -> Unit) = repeat(count) {
        scope.launch(CoroutineName(name), CoroutineStart.UNDISPATCHED) { body() }
    }
    start("consumer", 20) { for (job in jobs) println(job) } // site: consumer
    start("ticker", 10) { while (true) delay(3_600_000) } // site: ticker
    start("awaiter", 3) { println(withTimeout(3_600_000) { never.await() }) } // site: awaiter
    start("joiner", 2) { never.join(); println() } // site: joiner
    start("standby", 4) { permits.acquire(); println() } // site: standby
    println("ready")
    while (true) {
        val exports = (readlnOrNull() ?: return) == "export"
        start("first", 1) { if (exports) export() else order() }
        start("order", 5) { if (exports) export() else order() }
        println("queued")
    }
}
