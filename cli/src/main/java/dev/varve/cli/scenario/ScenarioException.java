package dev.varve.cli.scenario;

/** A mistake in a scenario, or a step that cannot be carried out. */
public final class ScenarioException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The line is counted from 1. */
    ScenarioException(int line, String message) {
        super("line " + line + ": " + message);
    }
}
