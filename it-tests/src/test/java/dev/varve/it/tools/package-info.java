/** The command line, the package and the library examples. */
package dev.varve.it.tools;
