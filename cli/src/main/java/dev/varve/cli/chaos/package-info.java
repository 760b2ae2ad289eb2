/** The history of a {@code varve chaos} run, its checks and its report. Nothing here touches a cluster. */
@NullMarked
package dev.varve.cli.chaos;

import org.jspecify.annotations.NullMarked;
