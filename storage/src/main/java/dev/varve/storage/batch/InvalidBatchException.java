package dev.varve.storage.batch;

import java.util.List;

/** A batch was refused, and nothing was written. */
public final class InvalidBatchException extends Exception {
    private static final long serialVersionUID = 1L;

    /** Why the record at this index of the batch is refused. */
    public record RecordError(int index, String message) {}

    private final BatchError defect;
    private final transient List<RecordError> recordErrors;

    public InvalidBatchException(BatchError defect, String message) {
        this(defect, message, List.of());
    }

    InvalidBatchException(BatchError defect, String message, List<RecordError> recordErrors) {
        super(message, null, false, false);
        this.defect = defect;
        this.recordErrors = recordErrors;
    }

    public BatchError defect() {
        return defect;
    }

    /** Empty if the fault lies with the batch as a whole. */
    public List<RecordError> recordErrors() {
        return recordErrors;
    }
}
