package dev.varve.storage.batch;

import java.util.List;

/** A batch was refused, and nothing was written. */
public final class InvalidBatchException extends Exception {
    private static final long serialVersionUID = 1L;

    /** Why the record at this index of the batch is refused. */
    public record RecordError(int index, String message) {}

    private final BatchError error;
    private final transient List<RecordError> recordErrors;

    public InvalidBatchException(BatchError error, String message) {
        this(error, message, List.of());
    }

    InvalidBatchException(BatchError error, String message, List<RecordError> recordErrors) {
        super(message, null, false, false);
        this.error = error;
        this.recordErrors = recordErrors;
    }

    public BatchError error() {
        return error;
    }

    /** Empty if the fault lies with the batch as a whole. */
    public List<RecordError> recordErrors() {
        return recordErrors;
    }
}
