/** {@code varve topic}: makes, describes, changes and deletes topics. */
@NullMarked
package dev.varve.cli.topic;

import org.jspecify.annotations.NullMarked;
