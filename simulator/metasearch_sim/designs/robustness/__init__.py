"""Whether the conclusions of a study survive other assumptions."""
