package dev.varve.replication.core;

import java.util.OptionalInt;

/**
 * A forced election starts a new era, which is the high bits of the term. The other replicas may hold records that it
 * gave up, so none of them crosses into that era: each is made anew.
 */
public final class Eras {
    private static final int SHIFT = 25;

    private Eras() {}

    public static int of(int term) {
        return term >> SHIFT;
    }

    /** The first term of the era after this term's. Empty after the last. */
    public static OptionalInt after(int term) {
        return of(term) == of(Integer.MAX_VALUE) ? OptionalInt.empty() : OptionalInt.of((of(term) + 1) << SHIFT);
    }
}
