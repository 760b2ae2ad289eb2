/** A partition directory, and the formats of the files in it that belong to no segment, such as the checkpoint. */
@NullMarked
package dev.varve.storage.directory;

import org.jspecify.annotations.NullMarked;
