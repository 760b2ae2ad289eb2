/** Moving from Kafka with a mirror, and backups and restores. */
package dev.varve.it.mirror;
