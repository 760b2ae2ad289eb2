/** The console in a real browser, and the HTTP API. */
package dev.varve.it.console;
