/**
 * The language of {@code varve sim}, and its interpreter. {@code ScenarioParser} turns a file into a {@code Scenario}, and
 * {@code ScenarioRunner} plays that on the simulator, which gives a {@code Replay}.
 */
@NullMarked
package dev.varve.cli.scenario;

import org.jspecify.annotations.NullMarked;
