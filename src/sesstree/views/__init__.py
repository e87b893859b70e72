"""How results look: terminal lines, the browser and the exports."""
