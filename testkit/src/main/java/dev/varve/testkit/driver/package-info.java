/**
 * Implements the kit with Varve's own classes. It runs only in the kit's isolated class loader, so the application's
 * kafka-clients, Netty, Protobuf and Jackson never meet Varve's.
 */
@NullMarked
package dev.varve.testkit.driver;

import org.jspecify.annotations.NullMarked;
