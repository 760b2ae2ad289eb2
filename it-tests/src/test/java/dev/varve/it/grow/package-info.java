/** The scenario of {@code it-tests/grow}, which is too long for {@code mvn verify}. */
package dev.varve.it.grow;
