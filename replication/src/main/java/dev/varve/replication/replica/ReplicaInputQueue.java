package dev.varve.replication.replica;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Gives a replica its inputs one at a time, and holds them back while it waits at a barrier. It is also
 * where a failure ends up: after one, every input is refused.
 */
final class ReplicaInputQueue {
    /** Above a leader's window, so that only a disk that hangs causes drops. */
    private static final int MAX_HELD_INPUTS = 4096;

    /**
     * Something for the replica to do.
     *
     * @param refuse called in place of {@code step} if that will never run; null if it must not be dropped
     * @param release called last, in either case
     */
    record Input(IoAction step, @Nullable Runnable refuse, Runnable release) {}

    interface Owner {
        /** Carries out the next pending effect, or returns false if there is none. */
        boolean performNextEffect() throws IOException;

        /** An input and all its effects are done. */
        void settle() throws IOException;

        void onFailure(Throwable cause);
    }

    private final Owner owner;
    private final ArrayDeque<Input> held = new ArrayDeque<>();
    private @Nullable Input current;
    private boolean atBarrier;
    private boolean running;
    private boolean ended;

    ReplicaInputQueue(Owner owner) {
        this.owner = owner;
    }

    /** For the replica's own completions and wake-ups, of which only a few can be outstanding. */
    void submit(IoAction step) {
        submit(new Input(step, null, () -> {}));
    }

    void submit(Input input) {
        if (ended || (input.refuse() != null && held.size() >= MAX_HELD_INPUTS)) {
            drop(input);
            return;
        }
        held.addLast(input);
        run();
    }

    /** Has the replica look at its state again, for something has changed outside any input. */
    void nudge() {
        submit(() -> {});
    }

    void fail(Exception cause) {
        owner.onFailure(cause);
    }

    void enterBarrier() {
        atBarrier = true;
    }

    void leaveBarrier() {
        atBarrier = false;
        run();
    }

    /** Runs a step now, barrier or not, and treats an exception as the replica's failure. */
    void guard(IoAction step) {
        try {
            step.run();
        } catch (IOException | RuntimeException e) {
            owner.onFailure(e);
        }
    }

    /** Refuses the waiting inputs that can be refused. */
    void dropHeld() {
        List<Input> dropped =
                held.stream().filter(input -> input.refuse() != null).toList();
        held.removeIf(input -> input.refuse() != null);
        dropped.forEach(ReplicaInputQueue::drop);
    }

    /** Refuses all inputs from now on. */
    void end() {
        ended = true;
        releaseCurrent();
        while (!held.isEmpty()) {
            drop(held.removeFirst());
        }
    }

    private void run() {
        if (!running) {
            running = true;
            guard(this::runUntilStopped);
            running = false;
        }
    }

    private void runUntilStopped() throws IOException {
        while (!atBarrier && !ended) {
            if (current == null) {
                current = held.pollFirst();
                if (current == null) {
                    return;
                }
                current.step().run();
            } else if (!owner.performNextEffect()) {
                releaseCurrent();
                owner.settle();
            }
        }
    }

    private void releaseCurrent() {
        if (current != null) {
            current.release().run();
            current = null;
        }
    }

    static void drop(Input input) {
        if (input.refuse() != null) {
            input.refuse().run();
        }
        input.release().run();
    }
}
