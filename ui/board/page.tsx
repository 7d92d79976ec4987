import { h } from "preact";
import "../pages/board/board.js";
import "../styles/board.css";

export const BoardPage = () => h("hub-board", null);
