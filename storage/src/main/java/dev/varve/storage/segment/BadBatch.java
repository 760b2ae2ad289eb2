package dev.varve.storage.segment;

import dev.varve.storage.disk.DamageException;
import java.nio.file.Path;

/** The first bad batch of a segment. */
public record BadBatch(Kind kind, int position) {
    public enum Kind {
        CUT_SHORT("the batch runs past the end of the file"),
        BAD_HEADER("this is not the header of a record batch with magic 2"),
        BAD_CHECKSUM("the batch does not match its checksum"),
        WRONG_OFFSET("the batch's offsets do not follow from those before it"),
        WRONG_EPOCH("the batch's leader epoch is not that of its offset");

        private final String description;

        Kind(String description) {
            this.description = description;
        }

        public String description() {
            return description;
        }
    }

    public DamageException asDamage(Path file) {
        return new DamageException(file, position, kind.description);
    }
}
