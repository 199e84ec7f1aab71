// A ring of outgoing messages. Any thread adds to it, and only the listener sends.
#include "agent.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>

// Events may fill only a part of the ring, so that there is always room for the largest reply.
#define RING_SIZE (2 * MAX_MESSAGE)
#define EVENT_ROOM (4u << 20)

// The lock is held for one copy, and never across a call into the JVM, which could stop at a safepoint.
static void lock(struct outbox *box) {
    while (__atomic_test_and_set(&box->locked, __ATOMIC_ACQUIRE)) {
        // A sleep, unlike a yield, lets a holder of lower priority run.
        sys(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000});
    }
}

static void unlock(struct outbox *box) { __atomic_clear(&box->locked, __ATOMIC_RELEASE); }

bool outbox_open(struct outbox *box) {
    *box = (struct outbox){.ring = map_pages(RING_SIZE)};
    return box->ring;
}

void outbox_close(struct outbox *box) {
    unmap_pages(box->ring, RING_SIZE);
    box->ring = NULL;
}

// before_wrap says how many of size bytes from a position lie before the ring's end.
static u64 before_wrap(u64 position, u64 size) {
    u64 room = RING_SIZE - position % RING_SIZE;
    return size < room ? size : room;
}

static void append(struct outbox *box, const void *data, u32 size) {
    u64 first = before_wrap(box->written, size);
    memcpy(box->ring + box->written % RING_SIZE, data, first);
    memcpy(box->ring, (const u8 *)data + first, size - first);
    box->written += size;
}

bool outbox_add(struct outbox *box, u32 kind, const struct writer *message) {
    struct header header = {message->size, kind};
    u64 room = kind == KIND_REPLY || kind == KIND_FAILURE ? RING_SIZE : EVENT_ROOM;
    lock(box);
    bool fits = !message->failed && box->written - box->sent + sizeof header + message->size <= room;
    if (fits) {
        append(box, &header, sizeof header);
        append(box, message->data, message->size);
    } else {
        box->dropped++;
    }
    unlock(box);
    return fits;
}

// unsent starts an empty ring over, so that few of its pages are ever touched, and reports drops there.
static u64 unsent(struct outbox *box) {
    lock(box);
    if (box->sent == box->written) {
        box->sent = box->written = 0;
        if (box->dropped) {
            append(box, &(struct header){sizeof box->dropped, KIND_DROPPED}, sizeof(struct header));
            append(box, &box->dropped, sizeof box->dropped);
            box->dropped = 0;
        }
    }
    u64 size = box->written - box->sent;
    unlock(box);
    return size;
}

bool outbox_is_empty(struct outbox *box) { return unsent(box) == 0; }

bool outbox_flush(struct outbox *box, int socket) {
    for (u64 left = unsent(box); left > 0;) {
        long sent = sys(SYS_sendto, socket, box->ring + box->sent % RING_SIZE, before_wrap(box->sent, left),
                        MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0) return sent == -EAGAIN || sent == -EINTR;
        lock(box);
        box->sent += sent;
        unlock(box);
        left -= sent;
    }
    return true;
}
