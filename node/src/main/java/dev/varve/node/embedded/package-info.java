/** A cluster inside the caller's JVM, for tests. This package is API. */
@NullMarked
package dev.varve.node.embedded;

import org.jspecify.annotations.NullMarked;
