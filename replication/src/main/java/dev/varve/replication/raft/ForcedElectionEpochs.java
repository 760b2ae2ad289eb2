package dev.varve.replication.raft;

import java.util.OptionalInt;

/**
 * Divides the terms into ranges, called eras. Each forced (unclean) election starts a new one. The other replicas may
 * hold records that the election dropped, so none of them may enter the new era: each is replaced by an empty replica.
 * Era 0 has half of all terms, and the later ones share the rest.
 */
public final class ForcedElectionEpochs {
    private static final int FIRST_FORCED_TERM = 1 << 30;
    private static final int TERMS_EACH = 1 << 20;

    /**
     * Eras are dealt out by node id, so that forced elections on two sides of a network partition do not begin the same
     * one.
     */
    private static final int TURNS = 32;

    private ForcedElectionEpochs() {}

    public static int of(int term) {
        return term < FIRST_FORCED_TERM ? 0 : 1 + (term - FIRST_FORCED_TERM) / TERMS_EACH;
    }

    /** The first term of a node's next era after this term's. Empty if there is none left. */
    public static OptionalInt after(int term, int nodeId) {
        long skipped = (long) of(term) + Math.floorMod(nodeId - of(term), TURNS);
        long first = FIRST_FORCED_TERM + skipped * TERMS_EACH;
        return first > Integer.MAX_VALUE ? OptionalInt.empty() : OptionalInt.of((int) first);
    }
}
