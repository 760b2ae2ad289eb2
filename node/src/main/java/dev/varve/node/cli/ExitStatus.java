package dev.varve.node.cli;

/** Exit codes besides picocli's 0 (success), 1 (failure) and 2 (a mistake in the command line). */
final class ExitStatus {
    /** A tool ran, and found damage, no such record, or a replica that it could not ask. */
    static final int FOUND_TROUBLE = 3;

    private ExitStatus() {}
}
