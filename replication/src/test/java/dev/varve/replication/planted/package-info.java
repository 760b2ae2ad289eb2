/**
 * Tests the tests, by mutation: {@code it-tests/planted-bugs} breaks one safety rule at a time, in a copy of one source
 * file, and expects some test to fail. The edits are listed in {@code planted-bugs.txt}.
 */
@NullMarked
package dev.varve.replication.planted;

import org.jspecify.annotations.NullMarked;
