import { h } from "preact";
import "../pages/chats/chats.js";
import "../styles/reader.css";
import "../styles/chats.css";
import "../styles/trace.css";

export const ChatsPage = () => h("hub-chats", null);
