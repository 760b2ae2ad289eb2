/** Tests on real Varve processes, with real clients and Kafka's own tools. */
@NullMarked
package dev.varve.it;

import org.jspecify.annotations.NullMarked;
