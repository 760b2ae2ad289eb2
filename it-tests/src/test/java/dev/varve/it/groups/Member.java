package dev.varve.it.groups;

/** A running consumer of the group "g", which commits what it has reported to an {@link Ownership}. */
interface Member {
    void leave();

    /** Ends it with no word to its coordinator. */
    void crash();
}
