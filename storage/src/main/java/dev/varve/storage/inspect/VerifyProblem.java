package dev.varve.storage.inspect;

import java.nio.file.Path;

/**
 * Something wrong with a file.
 *
 * @param position the byte at which the bad batch or entry begins, or -1 if it is the file as a whole
 */
public record VerifyProblem(Path file, long position, String problem) {}
