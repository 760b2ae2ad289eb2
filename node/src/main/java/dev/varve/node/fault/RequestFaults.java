package dev.varve.node.fault;

import dev.varve.proto.operations.Fault;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The faults that strike a number of client requests, and how many each has left. Thread-safe. */
public final class RequestFaults {
    private static final Logger LOG = LoggerFactory.getLogger(RequestFaults.class);
    static final int MAX_FAULTS = 256;

    private volatile List<Fault> armed = List.of();
    private volatile UnaryOperator<Fault> validator = UnaryOperator.identity();

    /** The validator gives a fault Kafka's own names, or throws {@link IllegalArgumentException} with the reason. */
    public void validateWith(UnaryOperator<Fault> validator) {
        this.validator = validator;
    }

    /** In the order in which they were injected. */
    public List<Fault> armed() {
        return armed;
    }

    /** Counts a request against the oldest fault that matches it, and returns that fault. */
    public synchronized Optional<Fault> strike(Predicate<Fault> matches) {
        Optional<Fault> found = armed.stream().filter(matches).findFirst();
        found.ifPresent(fault -> {
            int left = fault.getRequests().getCount() - 1;
            List<Fault> next = new ArrayList<>(armed);
            if (left > 0) {
                next.set(next.indexOf(fault), withCount(fault, left));
            } else {
                next.remove(fault);
                LOG.info("a fault has struck its last request: {}", FaultFormatter.describe(fault));
            }
            armed = List.copyOf(next);
        });
        return found;
    }

    /** Returns a fault of another kind as it is. */
    Fault validate(Fault fault) {
        return fault.getKind() == Fault.Kind.FAIL_REQUESTS || fault.getKind() == Fault.Kind.LOSE_ANSWERS
                ? validator.apply(fault)
                : fault;
    }

    /** Replaces a fault that differs only in its count. Returns false if there are too many. */
    synchronized boolean arm(Fault fault) {
        List<Fault> next = new ArrayList<>(armed);
        next.removeIf(other -> withCount(other, 0).equals(withCount(fault, 0)));
        if (next.size() >= MAX_FAULTS) {
            return false;
        }
        next.add(fault);
        armed = List.copyOf(next);
        return true;
    }

    /** Returns the faults that it has ended. */
    synchronized List<Fault> heal() {
        List<Fault> ended = armed;
        armed = List.of();
        return ended;
    }

    private static Fault withCount(Fault fault, int count) {
        return fault.toBuilder()
                .setRequests(fault.getRequests().toBuilder().setCount(count))
                .build();
    }
}
