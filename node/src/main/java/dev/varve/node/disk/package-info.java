/** The node's {@code log.dirs}: opening them, their threads, watching for full and failed disks, and the scrub. */
@NullMarked
package dev.varve.node.disk;

import org.jspecify.annotations.NullMarked;
