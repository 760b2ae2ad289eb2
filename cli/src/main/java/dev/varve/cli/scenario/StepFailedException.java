package dev.varve.cli.scenario;

/** A step cannot be carried out in the state that the cluster is in. The runner adds the line. */
final class StepFailedException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    StepFailedException(String message) {
        super(message);
    }
}
