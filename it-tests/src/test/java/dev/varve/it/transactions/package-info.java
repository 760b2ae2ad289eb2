/** Transactions with real clients and tools, and exactly-once processing through kills. */
package dev.varve.it.transactions;
