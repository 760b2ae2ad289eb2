/** The storage engine as a library, with no cluster around it. This package is API. */
@NullMarked
package dev.varve.storage.standalone;

import org.jspecify.annotations.NullMarked;
