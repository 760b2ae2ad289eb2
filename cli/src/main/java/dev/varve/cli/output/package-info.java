/** Tables, progress and exit codes. */
@NullMarked
package dev.varve.cli.output;

import org.jspecify.annotations.NullMarked;
