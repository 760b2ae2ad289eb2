/**
 * A cluster of real Varve nodes for an application's tests. Begin at {@link dev.varve.testkit.WithVarve}. This package
 * is a public API, and uses only the JDK and JUnit.
 */
@NullMarked
package dev.varve.testkit;

import org.jspecify.annotations.NullMarked;
