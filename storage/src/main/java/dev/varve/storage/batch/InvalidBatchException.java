package dev.varve.storage.batch;

/** A batch was refused, and nothing was written. */
public final class InvalidBatchException extends Exception {
    private static final long serialVersionUID = 1L;

    private final Defect defect;

    public InvalidBatchException(Defect defect, String message) {
        super(message, null, false, false);
        this.defect = defect;
    }

    public Defect defect() {
        return defect;
    }
}
