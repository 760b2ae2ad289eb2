/** Opens a partition directory after a stop or a crash: truncates a torn tail, notes holes, and rebuilds derived state. */
@NullMarked
package dev.varve.storage.recovery;

import org.jspecify.annotations.NullMarked;
