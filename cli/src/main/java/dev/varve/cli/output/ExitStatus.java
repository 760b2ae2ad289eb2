package dev.varve.cli.output;

/** Exit codes besides picocli's 0 (success), 1 (failure) and 2 (a mistake in the command line). */
public final class ExitStatus {
    /** A tool ran, and found damage, no such record, or a replica that it could not ask. */
    public static final int FOUND_PROBLEM = 3;

    private ExitStatus() {}
}
