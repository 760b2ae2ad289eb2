/** When segments roll, expire and are compacted, as pure functions of their metadata, the settings and the time. */
@NullMarked
package dev.varve.storage.retention;

import org.jspecify.annotations.NullMarked;
