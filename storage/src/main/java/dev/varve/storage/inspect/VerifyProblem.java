package dev.varve.storage.inspect;

import dev.varve.storage.disk.DamageException;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Something wrong with a file.
 *
 * @param position the byte at which the bad batch or entry begins, or -1 if it is the file as a whole
 */
public record VerifyProblem(Path file, long position, String problem) {
    public static void require(Optional<VerifyProblem> none) throws DamageException {
        if (none.isPresent()) {
            VerifyProblem found = none.get();
            throw found.position < 0
                    ? new DamageException(found.file, found.problem)
                    : new DamageException(found.file, found.position, found.problem);
        }
    }
}
