package dev.varve.testkit;

/** The cluster has refused something, or a wait has timed out. */
public final class VarveException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public VarveException(String message) {
        super(message);
    }

    public VarveException(String message, Throwable cause) {
        super(message, cause);
    }
}
