/** Retention, and the limits on segments. */
package dev.varve.it.retention;
