import { Link, useParams } from "react-router-dom";
import { Title, useJson } from "./parts.jsx";
import "./book.css";

export default function Book() {
  const book = useJson(`/api/books/${useParams().id}`);
  return book && (
    <Title text={book.title}>{book.sequel && <Link to={`/books/${book.sequel}`}>Sequel</Link>}</Title>
  );
}
