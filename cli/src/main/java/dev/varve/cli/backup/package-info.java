/** {@code varve backup} and {@code varve restore}, and the files that they write and read. */
@NullMarked
package dev.varve.cli.backup;

import org.jspecify.annotations.NullMarked;
