/** The commands that inspect replicas: explain, segments, dump, locate, verify and plan. */
@NullMarked
package dev.varve.cli.inspect;

import org.jspecify.annotations.NullMarked;
