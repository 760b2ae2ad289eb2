/** {@code varve topic}: creates, describes, alters and deletes topics. */
@NullMarked
package dev.varve.cli.topic;

import org.jspecify.annotations.NullMarked;
