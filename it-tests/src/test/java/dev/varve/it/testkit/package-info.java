/** The JUnit test kit, and the container files. */
package dev.varve.it.testkit;
