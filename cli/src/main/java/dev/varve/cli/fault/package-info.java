/** {@code varve fault}: injects and heals faults. */
@NullMarked
package dev.varve.cli.fault;

import org.jspecify.annotations.NullMarked;
