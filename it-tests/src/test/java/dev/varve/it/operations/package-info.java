/** Starting, configuring, inspecting and growing a cluster. */
package dev.varve.it.operations;
