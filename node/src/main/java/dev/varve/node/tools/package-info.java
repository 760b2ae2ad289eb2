/** What the study tools have to say, as values. The records' components are the tools' JSON, and so are stable. */
@NullMarked
package dev.varve.node.tools;

import org.jspecify.annotations.NullMarked;
